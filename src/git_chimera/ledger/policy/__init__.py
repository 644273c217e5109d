"""What a team has agreed on: its checks, and whose signatures count."""

POLICY_PATH = ".chimera/policy.toml"
