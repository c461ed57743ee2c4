//! A connection, which carries the caches of the store that it came from.

use std::{
    fmt,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use futures_util::{future::BoxFuture, stream::BoxStream};
use sqlx::{
    Describe, Either, Execute, Executor, PgConnection, Postgres, Result, SqlStr,
    pool::PoolConnection,
    postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo},
};

use super::caches::Caches;
use crate::model::ProjectId;

pub struct Db {
    connection: Connection,
    caches: Arc<Caches>,
    /// Those whose locks its transaction holds. One job's results ask for the same lock many times.
    locked_projects: Vec<(String, ProjectId)>,
}

enum Connection {
    Plain(PoolConnection<Postgres>),
    InTransaction(sqlx::Transaction<'static, Postgres>),
}

impl Db {
    pub(super) fn new(connection: PoolConnection<Postgres>, caches: Arc<Caches>) -> Self {
        Self { connection: Connection::Plain(connection), caches, locked_projects: Vec::new() }
    }

    pub(super) fn caches(&self) -> Arc<Caches> {
        Arc::clone(&self.caches)
    }

    pub(super) fn locked_project(&self, name: &str) -> Option<ProjectId> {
        self.locked_projects.iter().find(|(own, _)| own == name).map(|(_, id)| *id)
    }

    pub(super) fn note_locked_project(&mut self, name: &str, id: ProjectId) {
        if matches!(self.connection, Connection::InTransaction(_)) {
            self.locked_projects.push((name.to_owned(), id));
        }
    }

    /// For what only the driver's own connection can do, such as `COPY`.
    pub(super) fn raw(&mut self) -> &mut PgConnection {
        match &mut self.connection {
            Connection::Plain(connection) => connection,
            Connection::InTransaction(transaction) => transaction,
        }
    }
}

impl fmt::Debug for Db {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Db").finish_non_exhaustive()
    }
}

/// It is rolled back unless it is committed.
pub struct Transaction(Db);

impl Transaction {
    pub(super) fn new(
        transaction: sqlx::Transaction<'static, Postgres>,
        caches: Arc<Caches>,
    ) -> Self {
        Self(Db {
            connection: Connection::InTransaction(transaction),
            caches,
            locked_projects: Vec::new(),
        })
    }

    pub async fn commit(self) -> Result<()> {
        match self.0.connection {
            Connection::InTransaction(transaction) => transaction.commit().await,
            Connection::Plain(_) => Ok(()),
        }
    }
}

impl Deref for Transaction {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.0
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.0
    }
}

impl<'c> Executor<'c> for &'c mut Db {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(
        self,
        query: E,
    ) -> BoxStream<'e, Result<Either<PgQueryResult, PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        self.raw().fetch_many(query)
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, Result<Option<PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        self.raw().fetch_optional(query)
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [PgTypeInfo],
    ) -> BoxFuture<'e, Result<PgStatement>>
    where
        'c: 'e,
    {
        self.raw().prepare_with(sql, parameters)
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, Result<Describe<Postgres>>>
    where
        'c: 'e,
    {
        self.raw().describe(sql)
    }
}
