"""Checks a stand-in's traffic against botocore's service model and Prolific's OpenAPI document."""

import re
from functools import cache

import botocore.session
import yaml
from jsonschema import Draft202012Validator

JSON_TYPES = {"structure": "object", "list": "array", "long": "integer", "timestamp": "number"}


def check_mturk_calls(calls):
    """Every request that was accepted, and every reply. Returns the operations seen."""
    for call in calls:
        if call.reply.status == 200:
            _mturk_validator(call.operation, "input").validate(call.body)
            _mturk_validator(call.operation, "output").validate(call.reply.body)
        elif call.reply.status and call.reply.body["__type"] in ("RequestError", "ServiceFault"):
            members = {name: value for name, value in call.reply.body.items() if name != "__type"}
            Draft202012Validator(_as_schema(_mturk_model().shape_for(call.reply.body["__type"]))).validate(
                members
            )
    return {call.operation for call in calls if call.reply.status == 200}


def check_prolific_calls(calls, shared):
    document = prolific_document(shared)
    for call in calls:
        operation = prolific_operation(document, call.operation)
        if 200 <= call.reply.status < 300:
            known = {each["name"] for each in operation.get("parameters", [])} | {"limit", "offset"}
            assert call.query.keys() <= known, call
            if call.body is not None:
                schema = json_schema(document, operation["requestBody"])
                Draft202012Validator(schema).validate(call.body)
                assert call.body.keys() <= _property_names(document, schema), call
        if call.reply.body is not None and call.reply.status < 500:
            # The document gives one shape, under 400, for all of an operation's errors.
            reply = operation["responses"][str(min(call.reply.status, 400))]
            Draft202012Validator(json_schema(document, reply)).validate(call.reply.body)
    return {call.operation for call in calls if 200 <= call.reply.status < 300}


@cache
def prolific_document(shared):
    return yaml.load((shared / "services" / "prolific-openapi.yaml").read_bytes(), yaml.CSafeLoader)


def prolific_operation(document, name):
    method, path = name.split()
    paths = {re.sub(r"\{\w+\}", "{id}", each): item for each, item in document["paths"].items()}
    return paths[f"/api/v1/{path}"][method.lower()]


def json_schema(document, message):
    return message["content"]["application/json"]["schema"] | {"components": document["components"]}


def _property_names(document, schema):
    if "$ref" in schema:
        return _property_names(document, document["components"]["schemas"][schema["$ref"].split("/")[-1]])
    return set(schema.get("properties", ())).union(
        *(_property_names(document, each) for each in schema.get("oneOf", ()))
    )


@cache
def _mturk_model():
    return botocore.session.Session().get_service_model("mturk")


@cache
def _mturk_validator(operation, side):
    return Draft202012Validator(
        _as_schema(getattr(_mturk_model().operation_model(operation), f"{side}_shape"))
    )


def _as_schema(shape):
    schema = {"type": JSON_TYPES.get(shape.type_name, shape.type_name)}
    if shape.type_name == "structure":
        members = {name: _as_schema(member) for name, member in shape.members.items()}
        return schema | {
            "properties": members,
            "required": shape.required_members,
            "additionalProperties": False,
        }
    if shape.type_name == "list":
        return schema | {"items": _as_schema(shape.member)}
    bounds = ("minLength", "maxLength") if shape.type_name == "string" else ("minimum", "maximum")
    keywords = {"min": bounds[0], "max": bounds[1], "pattern": "pattern", "enum": "enum"}
    return schema | {keywords[key]: value for key, value in shape.metadata.items() if key in keywords}
