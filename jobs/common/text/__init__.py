"""Reading what people type: one clean-up of text, and one way to choose among its forms."""
