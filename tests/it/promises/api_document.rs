//! Compares two OpenAPI documents by what they mean to a client, however each is laid out.

use std::collections::BTreeSet;

use serde_json::{Value, json};

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

/// What a client of the released API would miss in the current one, or be newly asked for.
pub fn breaks(released: &Value, current: &Value) -> Vec<String> {
    let released = Contract::of(released);
    let current = Contract::of(current);
    let gone = released.offers.difference(&current.offers).map(|offer| format!("{offer} is gone"));
    let newly_required = current
        .demands
        .difference(&released.demands)
        .filter(|demand| released.offers.contains(&demand.place))
        .map(|demand| format!("{} newly requires {}", demand.place, demand.name));
    gone.chain(newly_required).collect()
}

/// Something that a request must have.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Demand {
    /// The offer that it is a part of.
    place: String,
    name: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Request,
    Answer,
}

/// A document as flat lines, such as `get /api/v1/runs answer.items[].id: integer`.
struct Contract<'a> {
    document: &'a Value,
    offers: BTreeSet<String>,
    demands: BTreeSet<Demand>,
    /// The references that are being followed, since a schema may contain itself.
    entered: Vec<&'a str>,
}

impl<'a> Contract<'a> {
    fn of(document: &'a Value) -> Self {
        let mut contract = Self {
            document,
            offers: BTreeSet::new(),
            demands: BTreeSet::new(),
            entered: Vec::new(),
        };
        for (path, route) in entries(&document["paths"]) {
            let route = contract.resolve(route);
            for method in METHODS.into_iter().filter(|method| route.get(method).is_some()) {
                let place = format!("{method} {path}");
                contract.add_operation(&place, &route[method]);
                contract.add_parameters(&place, &route["parameters"]);
            }
        }
        for (name, _) in entries(&document["components"]["schemas"]) {
            contract.offers.insert(format!("schema {name}"));
        }
        contract
    }

    /// What a `$ref` points at, or else the value itself.
    fn resolve(&self, value: &'a Value) -> &'a Value {
        let Some(reference) = value["$ref"].as_str() else { return value };
        let target = self.document.pointer(reference.trim_start_matches('#'));
        target.unwrap_or_else(|| panic!("{reference} points at nothing"))
    }

    fn demand(&mut self, place: &str, name: &str) {
        self.demands.insert(Demand { place: place.to_owned(), name: name.to_owned() });
    }

    fn add_operation(&mut self, place: &str, operation: &'a Value) {
        self.offers.insert(place.to_owned());
        self.offers.insert(format!("{place} operation id {}", operation["operationId"]));
        self.add_parameters(place, &operation["parameters"]);
        let body = self.resolve(&operation["requestBody"]);
        if body["required"] == true {
            self.demand(place, "a body");
        }
        self.add_content(&format!("{place} body"), body, Direction::Request);
        for (status, response) in entries(&operation["responses"]) {
            let kind = if status.starts_with('2') { "answer" } else { "error" };
            self.add_content(&format!("{place} {kind}"), self.resolve(response), Direction::Answer);
        }
    }

    /// Their types are left out, because in an address everything is text.
    fn add_parameters(&mut self, place: &str, parameters: &'a Value) {
        for parameter in elements(parameters) {
            let parameter = self.resolve(parameter);
            let name = format!("{} parameter {}", text(&parameter["in"]), text(&parameter["name"]));
            if parameter["required"] == true {
                self.demand(place, &name);
            }
            for value in self.named_values(&parameter["schema"]) {
                self.offers.insert(format!("{place} {name} = {value}"));
            }
            self.offers.insert(format!("{place} {name}"));
        }
    }

    /// The values that a schema or any of its parts lists, as text.
    fn named_values(&self, schema: &'a Value) -> Vec<String> {
        let schema = self.resolve(schema);
        let listed = elements(&schema["enum"]).chain(schema.get("const"));
        let mut values: Vec<String> = listed.filter(|value| !value.is_null()).map(text).collect();
        if types(schema).contains(&"boolean") {
            values.extend(["true", "false"].map(String::from));
        }
        values.extend(parts(schema).flat_map(|part| self.named_values(part)));
        values
    }

    fn add_content(&mut self, place: &str, message: &'a Value, direction: Direction) {
        for (media_type, content) in entries(&message["content"]) {
            self.offers.insert(format!("{place} as {media_type}"));
            if media_type == "application/json" {
                self.add_schema(place, &content["schema"], direction);
            }
        }
    }

    fn add_schema(&mut self, place: &str, schema: &'a Value, direction: Direction) {
        self.offers.insert(place.to_owned());
        if let Some(reference) = schema["$ref"].as_str()
            && !self.entered.contains(&reference)
        {
            self.entered.push(reference);
            self.add_schema(place, self.resolve(schema), direction);
            self.entered.pop();
        }
        for kind in types(schema) {
            self.offers.insert(format!("{place}: {kind}"));
        }
        for value in self.named_values(schema) {
            self.offers.insert(format!("{place} = {value}"));
        }
        if direction == Direction::Request {
            for name in elements(&schema["required"]) {
                self.demand(place, &text(name));
            }
        }
        for part in parts(schema) {
            self.add_schema(place, part, direction);
        }
        for (name, property) in entries(&schema["properties"]) {
            self.add_schema(&format!("{place}.{name}"), property, direction);
        }
        for (index, item) in elements(&schema["prefixItems"]).enumerate() {
            self.add_schema(&format!("{place}[{index}]"), item, direction);
        }
        for (keyword, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
            if schema[keyword].is_object() {
                self.add_schema(&format!("{place}{suffix}"), &schema[keyword], direction);
            }
        }
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The schemas that one is combined from.
fn parts(schema: &Value) -> impl Iterator<Item = &Value> {
    ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| elements(&schema[keyword]))
}

/// Without `null`, which some generators express by leaving a field out of `required`.
fn types(schema: &Value) -> Vec<&str> {
    let named = elements(&schema["type"]).chain([&schema["type"]]);
    named.filter_map(Value::as_str).filter(|kind| *kind != "null").collect()
}

fn sample() -> Value {
    let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/Note"}}});
    json!({
        "paths": {"/notes": {"post": {
            "operationId": "post_notes",
            "parameters": [{"name": "show", "in": "query", "schema": {"enum": ["new", "old"]}}],
            "requestBody": {"content": content},
            "responses": {"200": {"content": content}},
        }}},
        "components": {"schemas": {"Note": {
            "required": [],
            "properties": {"text": {"type": "string"}},
        }}},
    })
}

#[test]
fn each_kind_of_break_is_found() {
    let operation = "/paths/~1notes/post";
    let note = "/components/schemas/Note";
    let required = json!([{"name": "show", "in": "query", "required": true}]);
    for (pointer, replacement, expected) in [
        ("/paths".to_owned(), json!({}), "post /notes is gone"),
        (format!("{operation}/operationId"), json!("add"), r#"id "post_notes" is gone"#),
        (format!("{operation}/parameters"), json!([]), "query parameter show is gone"),
        (format!("{operation}/parameters"), required, "newly requires query parameter show"),
        (format!("{operation}/parameters/0/schema/enum"), json!(["new"]), "show = old is gone"),
        (format!("{note}/properties"), json!({}), "body.text is gone"),
        (format!("{note}/properties"), json!({}), "answer.text is gone"),
        (format!("{note}/properties/text/type"), json!("integer"), "answer.text: string is gone"),
        (format!("{note}/required"), json!(["text"]), "body newly requires text"),
    ] {
        let mut current = sample();
        *current.pointer_mut(&pointer).unwrap() = replacement;
        let found = breaks(&sample(), &current);
        assert!(found.iter().any(|line| line.ends_with(expected)), "{expected}: {found:#?}");
    }
    let renamed = serde_json::from_str(&sample().to_string().replace("Note", "Memo")).unwrap();
    assert_eq!(breaks(&sample(), &renamed), ["schema Note is gone"]);
}

#[test]
fn another_layout_and_additions_break_nothing() {
    let mut current = sample();
    current["components"]["schemas"]["Note"] = json!({"allOf": [
        {"properties": {"text": {"type": ["string", "null"]}}},
        {"properties": {"author": {"required": ["name"]}}},
    ]});
    current["components"]["schemas"]["Show"] =
        json!({"oneOf": [{"const": "old"}, {"enum": ["all", "new"]}]});
    let route = &mut current["paths"]["/notes"];
    route["post"]["parameters"] = json!([{"name": "limit", "in": "query"}]);
    route["parameters"] =
        json!([{"name": "show", "in": "query", "schema": {"$ref": "#/components/schemas/Show"}}]);
    route["get"] = json!({"parameters": [{"name": "q", "in": "query", "required": true}]});
    assert_eq!(breaks(&sample(), &current), [""; 0]);
}
