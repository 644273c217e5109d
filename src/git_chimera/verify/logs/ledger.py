from git_chimera.ledger.records import Claim, Label, Purge, Session, SessionEnd, SignedReceipt
from git_chimera.ledger.review_records import REVIEW_RECORD_TYPES
from git_chimera.store.layout import LEDGER
from git_chimera.verify.spec import LogSpec

SPEC = LogSpec(
    LEDGER, (Claim, Session, SessionEnd, Label, SignedReceipt, Purge, *REVIEW_RECORD_TYPES)
)
