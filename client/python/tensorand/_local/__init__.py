"""Draws in this process."""
