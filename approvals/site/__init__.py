"""Puts the console together and runs it: settings, servers, commands, the demo."""
