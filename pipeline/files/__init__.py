"""Bytes and text: storage, users' files, and what is printed."""
