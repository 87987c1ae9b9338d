"""Mock tools, served to the agent during a call."""
