"""Countersign: an agent may propose; it can never authorize."""
