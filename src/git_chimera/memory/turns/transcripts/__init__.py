"""Reading the transcripts that coding agents keep. Each agent has a module."""
