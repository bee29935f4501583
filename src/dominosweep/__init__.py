"""Exact answers to "is this true of every board, line, deal or deck?"

    import dominosweep
    dominosweep.run("boards", rows=4, cols=4).figures["tileable"]  # 5700

The names in `__all__` are the whole public interface. They are listed in `__init__.pyi`, and each
is imported on first use.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
