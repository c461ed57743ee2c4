//! Makes the router and the OpenAPI document from the same declarations.

use axum::{
    Json, Router,
    extract::{Request, State, rejection::BytesRejection},
    routing::{MethodRouter, get, post},
};
use bytes::Bytes;
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::call::Call;
use crate::{
    app::App,
    web::{
        AppState,
        error::{ErrorBody, PageError, PageResult},
    },
};

const ROOT: &str = "/api/v1";

pub struct Routes {
    router: Router<App>,
    paths: Value,
    answers: SchemaGenerator,
    bodies: SchemaGenerator,
}

impl Routes {
    pub fn new() -> Self {
        let settings = || {
            SchemaSettings::draft2020_12()
                .with(|settings| settings.definitions_path = "/components/schemas".into())
        };
        Self {
            router: Router::new(),
            paths: json!({}),
            answers: settings().for_serialize().into_generator(),
            bodies: settings().into_generator(),
        }
    }

    /// `query` names its parameters: `name!` is required, and `name=a|b` is one of those.
    pub fn get<T, F>(&mut self, path: &str, summary: &str, query: &str, handler: fn(Call) -> F)
    where
        T: Serialize + JsonSchema + 'static,
        F: Future<Output = PageResult<T>> + Send + 'static,
    {
        self.add::<T>(
            ["get", path, summary, query],
            None,
            get(move |call: Call| async move { handler(call).await.map(Json) }),
        );
    }

    pub fn post<B, T, F>(
        &mut self,
        path: &str,
        summary: &str,
        query: &str,
        handler: fn(Call, B) -> F,
    ) where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        T: Serialize + JsonSchema + 'static,
        F: Future<Output = PageResult<T>> + Send + 'static,
    {
        let content = json!({"application/json": {"schema": self.bodies.subschema_for::<B>()}});
        let serve = move |call: Call, bytes: Result<Bytes, BytesRejection>| async move {
            let body = serde_json::from_slice(&bytes.map_err(crate::web::extract::unreadable)?)
                .map_err(|error| {
                    PageError::BadRequest(format!("The body cannot be read: {error}."))
                })?;
            handler(call, body).await.map(Json)
        };
        self.add::<T>(["post", path, summary, query], Some(content), post(serve));
    }

    /// The body is a file.
    pub fn upload<T, F>(
        &mut self,
        path: &str,
        summary: &str,
        query: &str,
        handler: fn(Call, Request) -> F,
    ) where
        T: Serialize + JsonSchema + 'static,
        F: Future<Output = PageResult<T>> + Send + 'static,
    {
        let content =
            json!({"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}});
        self.add::<T>(
            ["post", path, summary, query],
            Some(content),
            post(move |call: Call, request: Request| async move {
                handler(call, request).await.map(Json)
            }),
        );
    }

    fn add<T: JsonSchema>(
        &mut self,
        [method, path, summary, query]: [&str; 4],
        body: Option<Value>,
        route: MethodRouter<App>,
    ) {
        self.router = std::mem::take(&mut self.router).route(&format!("{ROOT}{path}"), route);
        let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        let in_query = query.split_whitespace().map(|spec| {
            let (name, schema) = match spec.split_once('=') {
                Some((name, values)) => (name, json!({"type": "string", "enum": values.split('|').collect::<Vec<_>>()})),
                None if spec == "limit" => (spec, json!({"type": "integer", "minimum": 1, "maximum": 1000, "default": 100})),
                None => (spec, json!({"type": "string"})),
            };
            json!({"name": name.trim_end_matches('!'), "in": "query", "required": name.ends_with('!'), "schema": schema})
        });
        let answer = |text, schema| json!({"description": text, "content": {"application/json": {"schema": schema}}});
        let mut operation = json!({
            "operationId": format!("{method}{}", path.replace(['/', '-'], "_").replace(['{', '}'], "")),
            "summary": summary,
            "parameters": in_path.chain(in_query).collect::<Vec<_>>(),
            "responses": {"200": answer("Done", self.answers.subschema_for::<T>()), "default": answer("An error", self.answers.subschema_for::<ErrorBody>())},
        });
        if let Some(content) = body {
            operation["requestBody"] = json!({"required": true, "content": content});
        }
        self.paths[format!("{ROOT}{path}")][method] = operation;
    }

    pub fn finish(mut self, mut document: Value) -> Router<App> {
        let mut schemas = self.answers.take_definitions(true);
        schemas.extend(self.bodies.take_definitions(true));
        for (name, schema) in schemas {
            document["components"]["schemas"][name] = schema;
        }
        for (path, methods) in self.paths.as_object().into_iter().flatten() {
            document["paths"][path] = methods.clone();
        }
        let serve = move |State(app): AppState| {
            let mut document = document.clone();
            document["servers"] = json!([{"url": format!("{}/", app.config.path_prefix())}]);
            async { Json(document) }
        };
        self.router.route(&format!("{ROOT}/openapi.json"), get(serve))
    }
}
