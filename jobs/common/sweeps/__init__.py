"""What the job definitions of several families share."""
