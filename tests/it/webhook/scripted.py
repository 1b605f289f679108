"""A webhook that does what an object's label `do` says. It serves on the port and with the certificate of dryrun."""

import base64, http.server, json, os, ssl, time


def deny(message, **status):
    return {"allowed": False, "status": {"message": message, **status}}


def validate(request):
    body = request["object"]
    action = body["metadata"].get("labels", {}).get("do")
    if action in ("die", "hang"):
        print("the last request held", body.get("data"), flush=True)
        os._exit(3) if action == "die" else time.sleep(600)
    if action == "read":
        with open("verdict") as file:
            verdict = file.read()
        return deny(verdict) if verdict else {"allowed": True}
    return {
        "user": deny(f"{request['operation']} by {request['userInfo']['username']}, dry run: {request['dryRun']}"),
        "quote": deny(f"it holds {body.get('data')}"),
        "words": deny("the value of data.colour is not allowed"),
        "exists": deny("it clashes", code=409, reason="AlreadyExists"),
        "busy": deny("come back later", code=503),
    }.get(action, {"allowed": True})


def mutate(request):
    sidecar = {"name": "sidecar", "image": "proxy", "ports": [{"name": "mesh", "containerPort": 15000}]}
    action = request["object"]["metadata"].get("labels", {}).get("do")
    patch = {
        "sidecar": [{"op": "add", "path": "/spec/containers/-", "value": sidecar}],
        "astray": [{"op": "add", "path": "/metadata/annotations/mesh", "value": "on"}],
        "host": [{"op": "add", "path": "/spec/hostPID", "value": True}],
    }.get(action, [])
    return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        answer = mutate if self.path.lstrip("/").startswith("mutate") else validate
        review["response"] = {"uid": request["uid"], **answer(request)}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


folder = os.environ["DRYRUN_WEBHOOK_CERTS"]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.key")
server = Server(("127.0.0.1", int(os.environ["DRYRUN_WEBHOOK_PORT"])), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
