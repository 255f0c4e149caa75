import pytest

REMOTE = {"url": "https://far.example", "agent": "desk", "token_env": "FAR_TOKEN"}


@pytest.mark.parametrize(
    ("implementation", "config", "field"),
    [
        ("mcp", {}, "config"),
        ("mcp", {"command": ["x"], "url": "http://a.example"}, "config"),
        ("mcp", {"command": "x --serve"}, "config.command"),
        ("mcp", {"url": "a.example"}, "config.url"),
        ("mcp", {"url": "http://a.example", "env": {"A": "b"}}, "config.env"),
        ("mcp", {"command": ["x"], "token_env": "A"}, "config.token_env"),
        ("mcp", {"command": ["x"], "env": {"A": "5$"}}, "config.env.A"),
        ("remote", REMOTE | {"url": "https://me:hunter2@far.example"}, "config.url"),
        ("remote", REMOTE | {"token_env": "hunter2-abc"}, "config.token_env"),
    ],
)
def test_faulty_settings_are_reported_without_their_values(folder, implementation, config, field):
    folder.write("it.json", {"implementation": implementation, "config": config})
    problem = folder.only_problem()
    assert problem.field == field and "hunter2" not in problem.message


@pytest.mark.parametrize(
    ("ref", "words"), [("shop", "shop.TOOL"), ("shop.stok", "'stock'?"), ("mcp", "needs settings")]
)
def test_a_node_names_one_of_the_servers_tools(folder, ref, words):
    folder.write("shop.json", {"implementation": "mcp", "config": {"command": ["x"], "tools": ["stock"]}})
    folder.write("it.json", {"graph": {"nodes": [{"id": "one", "ref": ref}]}})
    assert words in folder.only_problem().message


def test_a_broken_server_is_blamed_alone_and_refuses_its_users(folder):
    folder.write("shop.json", {"implementation": "mcp", "config": {"command": []}})
    folder.write("it.json", {"graph": {"flow": "START -> shop.stock"}})
    assert folder.load().problems("it") == [folder.only_problem()]
