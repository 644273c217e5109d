import pytest
from support import Repo, run

POLICY = '[checks.test]\nrun = ["grep", "-q", "good", "app.txt"]\n'


class Team:
    """A bare remote whose main requires one signed check, and clones of it."""

    def __init__(self, folder):
        self.folder = folder
        self.remote = Repo.init(folder / "remote.git", "--bare")
        self.remote.git("config", "uploadpack.allowFilter", "true")
        self.dev = self.clone("dev")
        self.dev.write(".chimera/allowed_signers", self.give_key(self.dev, "dev"))
        self.dev.write(".chimera/policy.toml", POLICY)
        self.dev.write("app.txt", "good\n")
        self.dev.commit("Start")
        self.dev.git("push", "-q", "origin", "main")
        self.dev.git("checkout", "-q", "-b", "change")

    def clone(self, name, *flags):
        return self.remote.clone(self.folder / name, *flags)

    def give_key(self, repo, name):
        """Make a key for `repo` to sign with. Returns its allowed-signers line."""
        key = self.folder / f"{name}.key"
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], None)
        repo.git("config", "chimera.signingKey", key)
        return f"{name}@example.org {key.with_suffix('.key.pub').read_text()}"

    def set_policy(self, text):
        """Change the policy on main, and start the change again from there."""
        self.dev.write(".chimera/policy.toml", text)
        self.dev.commit("Policy")
        self.dev.git("push", "-q", "origin", "HEAD:main")

    def change(self, content="good, changed\n"):
        self.dev.write("app.txt", content)
        return self.dev.commit()


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)
