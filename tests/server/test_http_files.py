import base64

from tests.support.sample_files import image


async def test_a_file_that_was_sent_can_be_fetched_only_through_its_own_run(ws, one, two):
    ws.graph("job", None, {"id": "names", "value": "{{run.attachments[0].mime_type}}"})
    sent = {"name": '../a"\r\nx: y.png', "data": base64.encodebytes(image()).decode()}
    run = (await one.post("runs", json={"agent": "job", "attachments": [sent]})).json()
    [file] = (await one.get(f"runs/{run['run_id']}/files")).json()
    assert (run["output"], file["name"]) == ("image/png", sent["name"])
    download = await one.get(f"runs/{run['run_id']}/files/{file['path']}")
    assert (download.content, download.headers["content-type"]) == (image(), "application/octet-stream")

    own = (await two.post("runs", json={"agent": "job", "input": file})).json()["run_id"]
    for path in (f"{run['run_id']}/files", f"{run['run_id']}/files/{file['path']}", f"{own}/files/{file['path']}"):
        assert (await two.get(f"runs/{path}")).status_code == 404


async def test_an_attachment_must_be_base64_and_cannot_be_a_path(ws, one):
    ws.graph("job", None, {"id": "names", "value": 1})
    for sent in ({"name": "a", "data": "no base64!"}, str(ws.write("data/a.txt", "hush")), {"name": "a"}):
        response = await one.post("runs", json={"agent": "job", "attachments": [sent]})
        assert (response.status_code, list(response.json()["fields"])) == (400, ["attachments"])
