"""Tells a real difference between scores from noise, and says so in words. It reads no run."""
