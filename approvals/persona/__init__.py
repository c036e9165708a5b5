"""How an agent thinks, as it says itself: runs, steps and profiles. None of it changes who it is or what it may do."""
