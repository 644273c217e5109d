"""The endpoint client and the side model's settings, against a mock on loopback."""

import socket

import pytest

from git_chimera.errors import ChimeraError
from git_chimera.models.dialects import APIS
from git_chimera.models.endpoint import Endpoint
from git_chimera.models.side import endpoint_of, llm_query, probe, side_model
from git_chimera.settings import Config

HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]


def settings(model, **more):
    values = {"": "tiny", "url": model.url, **more}
    return Config({f"chimera.sidemodel{key}": value for key, value in values.items()})


@pytest.mark.parametrize("api", APIS)
def test_each_api_answers_whole_and_in_pieces(model, api):
    endpoint = Endpoint("tiny", api, model.url)
    assert endpoint.complete(HELLO) == "Use the caché."
    assert list(endpoint.reply(HELLO)) == model.pieces
    assert model.requests[0].get("system") == ("Be brief." if api == "anthropic" else None)
    assert probe(settings(model, api=api))[:2] == (True, True)
    model.fault = "cut"
    with pytest.raises(ChimeraError, match="broke off"):
        list(endpoint.reply(HELLO))


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_a_url_is_taken_as_people_paste_it(model, ending):
    assert Endpoint("tiny", "openai", model.url.removeprefix("http://") + ending).complete(HELLO)


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://me:pw@127.0.0.1", "127.0.0.1:port"])
def test_an_unusable_url_is_refused(url):
    with pytest.raises(ChimeraError, match="http or https"):
        Endpoint("tiny", "openai", url)


def test_a_key_in_the_environment_turns_nothing_on(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    assert side_model(Config({})) is None
    assert probe(Config({}))[:2] == (False, True)
    with pytest.raises(ChimeraError, match="no side model"):
        llm_query(Config({}), "Hi")


def test_a_key_goes_only_where_it_was_meant_to(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "usual-key")
    monkeypatch.setenv("LOCAL_KEY", "local-key")
    keyed = settings(model, api="openai", keyenv="LOCAL_KEY")
    Endpoint("tiny", "openai", model.url).complete(HELLO)
    endpoint_of(keyed, "tiny", url=model.url).complete(HELLO)
    endpoint_of(keyed, "tiny").complete(HELLO)
    assert [h["Authorization"] for h in model.headers] == [None, None, "Bearer local-key"]
    for model.fault in (302, 401):
        with pytest.raises(ChimeraError, match=str(model.fault)) as caught:
            endpoint_of(keyed, "tiny").complete(HELLO)
        assert "local-key" not in caught.value.message
    assert len(model.headers) == 5  # the redirect was not followed


def test_faults_name_their_cause(model):
    model.fault = "html"
    with pytest.raises(ChimeraError, match="does not answer as the ollama API"):
        Endpoint("tiny", "ollama", model.url).complete(HELLO)
    assert "ollama pull other" in probe(settings(model, **{"": "other"})).hint
    assert "Give seconds" in probe(settings(model, timeout="nan")).hint
    assert "UNSET_KEY" in probe(settings(model, keyenv="UNSET_KEY")).message
    with socket.create_server(("127.0.0.1", 0)) as silent:
        found = probe(settings(model, url=f"127.0.0.1:{silent.getsockname()[1]}"), timeout=0.1)
    assert not found.ok
    assert "timed out" in found.message


def test_the_side_model_gets_no_secret_and_its_text_is_marked(model):
    token = "ghp_" + "a1B2" * 9
    model.pieces = ["<think>hm</think>\nYes."]
    assert llm_query(settings(model), f"Is {token} valid?") == "[model-written: tiny] Yes."
    assert token not in str(model.requests)
    with pytest.raises(ChimeraError, match="the side model is tiny"):
        llm_query(settings(model), "Hi", "a-costlier-one")
