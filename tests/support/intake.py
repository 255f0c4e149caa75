"""Mail and settings for the tests of triggers."""

import os
from email.message import EmailMessage

import tomlkit


def mail(subject, text="Hello", *, files=(), **headers):
    """Its Message-ID comes from its subject."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Ana <ana@example.com>", "help@example.com", subject
    message["Message-ID"] = f"<{subject.encode().hex()}@example.com>"
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(text)
    for name, data in files:
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return bytes(message)


def trigger_settings(**triggers):
    """Unless a trigger names an agent, it runs `job`."""
    return tomlkit.dumps({"triggers": {name: {"agent": "job"} | keys for name, keys in triggers.items()}})


def set_triggers(ws, **triggers):
    """`job` acts once, and leaves its input in the marks."""
    ws.graph("job", None, {"id": "send"})
    ws.write("workbench.toml", trigger_settings(**triggers))


def drop(ws, name, data):
    """Put a file in data/in that is old enough to be taken at once."""
    path = ws.dir / "data/in" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    old = path.stat().st_mtime_ns - 3600 * 10**9
    os.utime(path, ns=(old, old))
    return path
