"""What one call tells its client beside the result."""

from git_chimera.mcp.workspace import Call, Workspace


def test_progress_is_passed_on_though_it_comes_in_batches():
    told = []
    call = Call(Workspace(), "", told.append)
    for done in range(0, 3000, 512):
        call.progress("Reading", done, 3000)
    assert told == ["Reading: 1,024 of 3,000", "Reading: 2,048 of 3,000"]


def test_a_commit_that_is_stored_is_no_error_though_its_summary_is_refused(agent, repo):
    saved = agent("gcc_commit", title="Kept", compressed_summary="long " * 300_000)
    assert "compressed_summary was not stored" in saved["warnings"][0]
    assert [entry.id for entry in repo.open().memory.log()] == [saved["commit_id"]]
