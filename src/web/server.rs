//! Takes connections, and closes those that fall silent. axum's own server keeps them for ever.

use std::{net::SocketAddr, pin::pin, time::Duration};

use axum::{Router, extract::ConnectInfo, serve::Listener};
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tower_http::timeout::RequestBodyTimeoutLayer;

/// How long a connection may take over the head of its next request.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a request's body may be silent.
const BODY_STALL: Duration = Duration::from_secs(60);

/// Once `stopped` has come, it ends as soon as the requests that have begun are answered.
pub async fn serve(mut listener: TcpListener, router: Router, stopped: impl Future<Output = ()>) {
    // `with_state` builds the routes now, and not for each request.
    let router = router.layer(RequestBodyTimeoutLayer::new(BODY_STALL)).with_state(());
    let (stop, _) = watch::channel(());
    let mut stopped = pin!(stopped);
    loop {
        // axum's `accept` waits out errors, such as too many open files.
        let (stream, peer) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stopped => break,
        };
        tokio::spawn(answer(stream, peer, router.clone(), stop.subscribe()));
    }
    drop(listener);
    stop.send_replace(());
    stop.closed().await;
}

async fn answer(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    mut stop: watch::Receiver<()>,
) {
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    // An error here is the client's, and has no one to be told to.
    tokio::select! {
        _ = &mut connection => return,
        _ = stop.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
