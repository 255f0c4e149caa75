"""An MCP server, over stdio and without the SDK, whose one tool refuses any call that is not a task (2025-11-25)."""

import json
import sys

TIME = "2026-01-01T00:00:00Z"
BAKE = {"name": "bake", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "required"}}
order = {"polls": 0}


def task():
    status = "completed" if order["polls"] >= 3 else "working"
    return {"taskId": "1", "status": status, "createdAt": TIME, "lastUpdatedAt": TIME, "ttl": 60_000, "pollInterval": 1}


def result_of(method, params):
    match method:
        case "initialize":
            capabilities = {"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}
            about = {"name": "oven", "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": about}
        case "tools/list":
            return {"tools": [BAKE]}
        case "tools/call" if "task" in params:
            order.update(params["arguments"])
            return {"task": task()}
        case "tasks/get":
            order["polls"] += 1
            return task()
        case "tasks/result":
            return {"content": [{"type": "text", "text": f"{order['what']} after {order['polls']} polls"}]}
    return None


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = result_of(request["method"], request.get("params", {}))
        reply = {"error": {"code": -32601, "message": "No such method"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
