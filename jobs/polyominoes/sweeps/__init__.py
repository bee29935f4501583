"""The polyomino jobs, with their claims and plots."""
