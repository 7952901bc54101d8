"""As much of AWX's REST API as the collection awx.awx needs to make our objects."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from . import rules

TOKEN = "stand-in-token"
_ROOT = "/api/v2/"
_DEFAULTS = {"projects": {"scm_revision": "abc"}, "credential_types": {"managed": False}}


class Api(HTTPServer):
    def __init__(self, project):
        """`project` is the folder that any project's URL stands for."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.playbooks = rules.playbooks(project)
        self.objects = {}

    def add(self, collection, **fields):
        number = len(self.objects) + 1
        url = f"{_ROOT}{collection}/{number}/"
        self.objects[number] = {
            **_DEFAULTS.get(collection, {}),
            **fields,
            "id": number,
            "url": url,
            "collection": collection,
            "type": collection.replace("ies", "ys")[:-1],
            "related": {name: f"{url}{name}/" for name in ("survey_spec", "update")},
            "summary_fields": {},
        }
        return self.objects[number]

    def named(self, collection):
        return {
            item.get("name", item["id"]): item for item in self.objects.values() if item["collection"] == collection
        }

    def answer(self, method, path, query, body):
        collection, number, part = [*path.removeprefix(_ROOT).strip("/").split("/"), None, None][:3]
        if collection == "project_updates":
            return 200, {"finished": True, "failed": False, "scm_revision": "abc"}
        if method != "GET" and not part:
            self._check(collection, body)
        if not number and method == "POST":
            return 201, self.add(collection, **body)
        if not number:
            listed = self.named("job_templates" if collection == "unified_job_templates" else collection).values()
            return _page([item for item in listed if all(str(item.get(key)) == value for key, value in query)])
        item = self.objects[int(number)]
        if part:
            return self._related(method, item, part, body)
        if method == "PATCH":
            item.update(_approval(body) if collection == "workflow_approval_templates" else body)
        return 200, item

    def _check(self, collection, body):
        if collection == "job_templates":
            assert body["playbook"] in self.playbooks, "Playbook not found for project."
        elif collection == "schedules":
            rules.check_schedule(body, self.objects[body["unified_job_template"]]["survey_spec"]["spec"])
        elif collection == "credential_types":
            assert body["kind"] in ("cloud", "net")
            rules.check_credential_type(body)

    def _related(self, method, item, part, body):
        if part == "update":
            return 202, {"url": f"{_ROOT}project_updates/1/"}
        if part == "create_approval_template":
            approval = self.add("workflow_approval_templates", **_approval(body))
            item["unified_job_template"], item["related"]["unified_job_template"] = approval["id"], approval["url"]
            return 201, approval
        if part == "survey_spec":
            if method == "POST":
                rules.check_survey(body)
                item[part] = body
            return 200, item.get(part, {})
        if method == "GET":
            return _page([self.objects[number] for number in item.get(part, ())])
        item.setdefault(part, []).append(body["id"])
        return 204, None


def _approval(body):
    """awx.awx sends its node's fields along, and AWX drops them."""
    return {"name": body["name"], "description": body["description"], "timeout": int(body["timeout"])}


def _page(results):
    return 200, {"count": len(results), "next": None, "results": results}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            if self.headers["Authorization"] == f"Bearer {TOKEN}":
                status, reply = self.server.answer(self.command, url.path, parse_qsl(url.query), body)
            else:
                status, reply = 401, {}
        except AssertionError as error:
            status, reply = 400, {"error": repr(error)}
        self.send_response(status)
        self.send_header("X-API-Product-Name", "AWX")
        self.send_header("X-API-Product-Version", "24.6.1")
        self.end_headers()
        if reply is not None:
            self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = _serve

    def log_message(self, *_):
        pass
