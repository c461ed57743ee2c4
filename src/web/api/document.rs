//! The OpenAPI document. aide makes it from the types of each handler's arguments and answer; this
//! file tells it about our own extractors.

use aide::{
    OperationInput, OperationOutput,
    axum::ApiRouter,
    generate::{self, GenContext},
    openapi::{
        MediaType, OpenApi, Operation, RequestBody, Response, SchemaObject, SecurityScheme,
        StatusCode,
    },
    operation::{ParamLocation, add_parameters, parameters_from_schema, set_body},
    transform::{TransformOpenApi, TransformOperation},
    util::iter_operations_mut,
};
use axum::{Json, Router};
use schemars::{JsonSchema, Schema, generate::SchemaSettings};

use crate::{
    app::App,
    web::{
        auth::visitor::Actor,
        error::{ErrorBody, PageError},
        extract::{Body, Id, Path, Query},
    },
};

/// Splits the routes that `declare` gives into their router and their document.
pub fn describe(declare: fn() -> ApiRouter<App>) -> (Router<App>, OpenApi) {
    // In an answer, a field that may be null is still always there.
    generate::in_context(|context| context.schema = settings().for_serialize().into_generator());
    let mut document = OpenApi::default();
    let router = declare().finish_api_with(&mut document, introduce);
    document.info.version = env!("CARGO_PKG_VERSION").into();
    name_operations(&mut document);
    (router, document)
}

/// What a route does, for `get_with` and `post_with`.
pub fn summary(
    text: &'static str,
) -> impl FnOnce(TransformOperation<'_>) -> TransformOperation<'_> {
    move |operation| operation.summary(text)
}

fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
}

fn introduce(api: TransformOpenApi<'_>) -> TransformOpenApi<'_> {
    let token = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: None,
        extensions: Default::default(),
    };
    api.title("gfxtriage")
        .description("Later releases add routes and fields, and keep these.")
        .security_scheme("token", token)
        // Whether a token is needed depends on the server's settings.
        .security_requirement_multi([])
        .security_requirement("token")
}

/// Generated clients name their functions by these ids: `GET /runs/{id}` is `get_runs_id`.
fn name_operations(document: &mut OpenApi) {
    for (path, item) in document.paths.iter_mut().flat_map(|paths| &mut paths.paths) {
        let name =
            path.trim_start_matches(super::ROOT).replace(['/', '-'], "_").replace(['{', '}'], "");
        for (method, operation) in item.as_item_mut().into_iter().flat_map(iter_operations_mut) {
            operation.operation_id = Some(format!("{method}{name}"));
        }
    }
}

fn add_parameters_of<T: JsonSchema>(
    context: &mut GenContext,
    operation: &mut Operation,
    location: ParamLocation,
) {
    let inline = settings().with(|settings| settings.inline_subschemas = true);
    let schema = inline.into_generator().subschema_for::<T>();
    let parameters = parameters_from_schema(context, schema, location);
    add_parameters(context, operation, parameters);
}

pub fn add_body(
    context: &mut GenContext,
    operation: &mut Operation,
    media_type: &str,
    schema: Schema,
) {
    let schema = SchemaObject { json_schema: schema, example: None, external_docs: None };
    let content = MediaType { schema: Some(schema), ..MediaType::default() };
    let content = [(media_type.to_owned(), content)].into();
    set_body(context, operation, RequestBody { content, required: true, ..RequestBody::default() });
}

impl OperationInput for Actor {}

impl<T: JsonSchema> OperationInput for Query<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        add_parameters_of::<T>(context, operation, ParamLocation::Query);
    }
}

impl<T: JsonSchema> OperationInput for Path<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        add_parameters_of::<T>(context, operation, ParamLocation::Path);
    }
}

impl<T> OperationInput for Id<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        #[derive(JsonSchema)]
        struct IdInPath {
            #[schemars(rename = "id")]
            _id: String,
        }
        add_parameters_of::<IdInPath>(context, operation, ParamLocation::Path);
    }
}

impl<T: JsonSchema> OperationInput for Body<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        // In a request, a field that may be null may also be left out.
        let mut generator = settings().for_deserialize().into_generator();
        let schema = generator.subschema_for::<T>();
        context.schema.definitions_mut().extend(generator.take_definitions(true));
        add_body(context, operation, "application/json", schema);
    }
}

impl OperationOutput for PageError {
    type Inner = ErrorBody;

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<StatusCode>, Response)> {
        let response = Json::<ErrorBody>::operation_response(context, operation);
        Vec::from_iter(response.map(|response| (None, response)))
    }
}
