"""`countersign-hook install` and `uninstall`."""
