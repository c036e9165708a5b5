"""The pages on how agents work: runs, profiles, stop conditions and the register."""
