"""The entry point of the command, and of `python -m dominosweep`."""


def main() -> None:
    """Run the command line. Ctrl-C while it is still loading ends it without a traceback."""
    try:
        from dominosweep.pipeline.cli import main as cli
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    cli.main()


if __name__ == "__main__":
    main()
