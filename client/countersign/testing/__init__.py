"""For testing an agent against a real console. The pytest fixture is `countersign`."""
