import subprocess

from hypothesis import given, settings

from bench import servers
from bench.client import KEY
from tests.support.command import DIRECT
from tests.support.damage import damaged_bodies
from tests.support.oracles import openapi_validator


def test_every_route_is_described(api):
    routes = {rule.rule.replace("<path:name>", "{id}") for rule in api.app.url_map.iter_rules()}
    described = set(api.get("/openapi.json", {}).json["paths"])
    assert routes - described == {"/", "/playground/<name>", "/openapi.json"}


def test_the_document_rejects_exactly_the_bodies_that_get_a_422_and_accepts_the_replies(api):
    validator = openapi_validator(api)

    @settings(max_examples=200)
    @given(damaged_bodies(with_surrogates=False))
    def check(request):
        path, body = f"{request[0]}/explain", {"pieces": True, "prompt": True, **request[1], "model": "Tiny"}
        reply = api.post(path, body)
        assert validator(path, "requestBody").is_valid(body) == (reply.status_code != 422), reply.text
        validator(path, "responses", str(reply.status_code)).validate(reply.json)

    check()


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(tiny_dir, tmp_path):
    # With this alias, whatever name is generated is a model that counts.
    catalogue = tmp_path / "any.toml"
    catalogue.write_text('[models.Tiny]\nrepo = "test/tiny"\naliases = ["*"]')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with servers.tokencount(models_dir=tiny_dir, catalog=catalogue) as server:
        arguments = [
            "--header",
            f"x-api-key: {KEY}",
            "--checks",
            checks,
            "--seed",
            "1",
            "--max-examples",
            "15",
        ]
        arguments += ["--phases", "fuzzing", "--suppress-health-check", "all", f"{server.url}/openapi.json"]
        outcome = subprocess.run(
            [servers.BIN / "schemathesis", "run", *arguments],
            cwd=tmp_path,
            env=servers.environment(DIRECT),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert outcome.returncode == 0, outcome.stdout
        assert '"model": "Tiny"' in server.log()
