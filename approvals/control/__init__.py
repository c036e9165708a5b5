"""Changes to the console itself. One that only restricts authority happens at once; any other is a proposal."""
