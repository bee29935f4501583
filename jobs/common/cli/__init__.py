"""Commands, readers of users' files, and drawing."""
