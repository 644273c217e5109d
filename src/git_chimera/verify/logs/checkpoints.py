from git_chimera.verify.checkpoints.record import CHECKPOINTS, Checkpoint
from git_chimera.verify.spec import LogSpec

# A checkpoint without an allowed signature is simply not used, so it needs none to be whole.
SPEC = LogSpec(CHECKPOINTS, (Checkpoint,), needs_signatures=False)
