"""`relzoo serve`: its responses, batching, limits, shutdown and page."""

import asyncio
import json
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
from conftest import SAMPLE

import relzoo
from relzoo.example import MAX_TOKENS
from relzoo.integrations.server.batching import DynamicBatcher

TAGGED = "The <e1>fire</e1> came from a <e2>spark</e2>."
MAX_BODY_SIZE = 100_000


def start_server(*options):
    command = [sys.executable, "-m", "relzoo", "serve", "semeval-small", "--port=0", *options]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")
    log = ""
    while not (match := re.search(r"running on (http://(\S+):(\d+))", log)):
        log += (line := process.stderr.readline())
        assert line, log
    return SimpleNamespace(process=process, url=match[1], address=(match[2], int(match[3])))


@pytest.fixture(scope="module")
def service(tiny_stanza):
    started = start_server(f"--parser={tiny_stanza}", f"--max-body-size={MAX_BODY_SIZE}")
    with started.process, httpx.Client(base_url=started.url, trust_env=False, timeout=60) as started.client:
        yield started
        started.process.kill()


@pytest.fixture(scope="module")
def predictor(tiny_stanza):
    return relzoo.load("semeval-small", precision="32", parser=tiny_stanza)


def make_expected_records(results):
    return [result.to_record() | {"score": pytest.approx(result.to_record()["score"], abs=1e-4)} for result in results]


def test_the_server_listens_on_loopback_and_describes_itself(service, predictor):
    assert service.address[0] == "127.0.0.1"
    health = service.client.get("/health").json()
    assert health == {"status": "ok", "model": "BLSTM", "labels": predictor.labels, "negative": "Other"}
    assert set(service.client.get("/openapi.json").json()["paths"]) == {"/predict", "/extract", "/health"}
    assert service.client.get("/docs").status_code == 200


def test_concurrent_requests_get_their_own_predictions_or_errors(service, predictor):
    records = [relzoo.formats.to_record(example) for example in relzoo.read(SAMPLE / "test.jsonl")[:40]]
    bodies = [{"inputs": records[i : i + i % 3], "threshold": 0.9 * (i % 2)} for i in range(len(records))]
    invalid = {3: "No tags.", 9: TAGGED.replace("came", "came " * MAX_TOKENS), 20: None}
    for index, value in invalid.items():
        bodies[index]["inputs"] = [TAGGED, value]
    with ThreadPoolExecutor(16) as pool:
        responses = list(pool.map(lambda body: service.client.post("/predict", json=body), bodies))
    for index, (body, response) in enumerate(zip(bodies, responses)):
        if index in invalid:
            assert response.status_code == 422
            assert re.match("(input|example) 2", response.json()["detail"])
        else:
            assert response.json() == {"predictions": make_expected_records(predictor.predict(**body))}


def test_extract_gives_the_commands_records(service, predictor):
    texts = [example.text for example in relzoo.read(SAMPLE / "train.jsonl")[:5]]
    expected = make_expected_records(predictor.extract(texts, negatives=True))
    assert expected
    assert service.client.post("/extract", json={"inputs": texts, "negatives": True}).json() == {"relations": expected}


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/predict", "{", "JSON decode error"),
        ("/predict", '{"text": "a"}', "body.inputs: Field required"),
        ("/predict", '{"inputs": "a"}', "should be a valid list"),
        ("/predict", '{"inputs": [], "top-k": 2}', "body.top-k: Extra inputs"),
        ("/predict", '{"inputs": [], "top_k": 0}', "body.top_k"),
        ("/predict", '{"inputs": [], "threshold": NaN}', "body.threshold"),
        ("/predict", r'{"inputs": ["<e1>\ud800</e1> <e2>b</e2>"]}', "input 1"),
        ("/predict", '{"inputs": [{"text": "a b", "subject": [0, 1e999], "object": "b"}]}', "input 1"),
        ("/extract", '{"inputs": ["a", 5]}', "input 2"),
        ("/extract", '{"inputs": ["a"], "types": {"ORG": "band"}}', "no types"),
    ],
)
def test_an_invalid_request_gets_a_message(service, path, body, message):
    response = service.client.post(path, content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_a_body_that_is_not_declared_as_json_gets_a_message(service):
    assert "Content-Type: application/json" in service.client.post("/predict", data={"inputs": "a"}).json()["detail"]


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(MAX_BODY_SIZE, 200), (MAX_BODY_SIZE + 1, 413)])
def test_a_body_over_the_limit_gets_413(service, is_chunked, size, status):
    body = b'{"inputs": []}'.ljust(size)
    content, headers = iter([body]) if is_chunked else body, {"Content-Type": "application/json"}
    assert service.client.post("/predict", content=content, headers=headers).status_code == status


def test_sigterm_finishes_the_request_in_flight():
    started, body = start_server(), json.dumps({"inputs": [TAGGED] * 500}).encode()
    with started.process as process:
        try:
            with socket.create_connection(started.address, 60) as connection, connection.makefile("rb") as response:
                headers = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
                connection.sendall(f"POST /predict HTTP/1.1\r\n{headers}\r\nExpect: 100-continue\r\n\r\n".encode())
                assert b"100 Continue" in response.readline()  # the application is reading the body
                process.send_signal(signal.SIGTERM)
                assert any("Waiting for connections to close" in line for line in process.stderr)
                connection.sendall(body)
                assert len(json.loads(response.read().rpartition(b"\r\n\r\n")[2])["predictions"]) == 500
            assert process.wait(30) in (0, -signal.SIGTERM)
        finally:
            process.kill()


@pytest.mark.parametrize("max_batch_size", [1, 8])
def test_the_batcher_combines_calls_and_isolates_errors(max_batch_size):
    rng, batch_sizes = random.Random(0), []
    calls = [([rng.randrange(12) for _ in range(rng.randint(1, 3))], rng.choice([12, 24])) for _ in range(60)]

    def divide_all(divisors, dividend):
        batch_sizes.append(len(divisors))
        return [dividend / divisor for divisor in divisors]

    async def submit_all(batcher):
        return await asyncio.gather(*(batcher.submit_inputs(*call) for call in calls), return_exceptions=True)

    with ThreadPoolExecutor(1) as executor:
        results = asyncio.run(submit_all(DynamicBatcher(divide_all, executor, max_batch_size)))
    assert max(batch_sizes) == max(3, max_batch_size)
    assert any(0 in divisors for divisors, _ in calls)
    for (divisors, dividend), result in zip(calls, results):
        assert isinstance(result, ZeroDivisionError) if 0 in divisors else result == divide_all(divisors, dividend)


@pytest.mark.parametrize("module", ["uvicorn", "fastapi"])
def test_a_missing_library_gives_the_extra(cli, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    result = cli("serve", "semeval-small", "--port=0")
    assert (result.status, "[serve]" in result.err) == (1, True)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_shows_relations_and_keeps_markup_as_text(service, predictor):
    from playwright.sync_api import sync_playwright

    markup = "<img/src=x/onerror=document.title='ran'>"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(service.url)

        def submit_text(text):
            page.fill("textarea", text)
            page.click("button")
            page.wait_for_selector("button:enabled")
            return page.inner_text("#status")

        assert submit_text(f"😀 {TAGGED}\n\n<e1>{markup}</e1> hit <e2>us</e2>") == "Results: 2"
        assert page.inner_text("li b") == "Cause-Effect(e2,e1)"
        assert page.locator("li .subject").all_inner_texts() == ["fire", markup]
        assert (page.title(), page.locator("img").count()) == ("relzoo", 0)

        text = " ".join(example.text for example in relzoo.read(SAMPLE / "train.jsonl")[:8])
        expected = [relation.prediction.label for relation in predictor.extract(text)]
        submit_text(text)
        assert page.locator("li b").all_inner_texts() == expected != []
        assert "lacks <e2>" in submit_text("A <e1>fire</e1>.")
        assert "size limit" in submit_text("a " * MAX_BODY_SIZE)
