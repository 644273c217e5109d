"""What a team has agreed on: its checks, and whose signatures count."""
