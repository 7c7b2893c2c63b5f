//! What the SQL tables need of a database.

use bytes::Bytes;
use sync_protocol::{Cause, Reason};

pub(super) use crate::store_error::StoreError;

impl StoreError {
    /// An error with its causes, escaped: a database may quote what it was given.
    pub(super) fn database(error: impl std::error::Error) -> Self {
        let mut text = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            text = format!("{text}: {cause}");
        }
        Self::Database(Reason::new(Cause::Unavailable, text).detail().to_owned())
    }

    pub(super) fn damaged() -> Self {
        Self::Database("a row of the store holds a value of the wrong kind".to_owned())
    }
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Null,
    Integer(i64),
    Text(String),
    Blob(Bytes),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Integer(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&Bytes> for Value {
    fn from(bytes: &Bytes) -> Self {
        Self::Blob(bytes.clone())
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub(super) struct Row(pub(super) Vec<Value>);

impl Row {
    pub(super) fn integer(&self, column: usize) -> Result<i64, StoreError> {
        match self.0.get(column) {
            Some(Value::Integer(number)) => Ok(*number),
            _ => Err(StoreError::damaged()),
        }
    }

    pub(super) fn count(&self, column: usize) -> Result<u64, StoreError> {
        self.integer(column)?.try_into().map_err(|_| StoreError::damaged())
    }

    pub(super) fn text(&self, column: usize) -> Option<&str> {
        match self.0.get(column) {
            Some(Value::Text(text)) => Some(text),
            _ => None,
        }
    }

    pub(super) fn blob(&self, column: usize) -> Result<Bytes, StoreError> {
        match self.0.get(column) {
            Some(Value::Blob(bytes)) => Ok(bytes.clone()),
            _ => Err(StoreError::damaged()),
        }
    }
}

/// Its text is fixed when the program is built, so nobody's name can become SQL. Parameters are
/// `$1` and so on, and each database fills in these:
///
/// - `{begin}` starts a transaction that will write, and `{lock}` ends a `SELECT` that locks its
///   rows for that transaction, and skips those that another has locked;
/// - `{exclusive}` makes other nodes that are starting wait for the end of the transaction;
/// - `{connected}` selects the ids of the nodes that have a connection open;
/// - `{now}` is the database's clock in milliseconds;
/// - `{blob}` is a column of bytes, and `{serial}` a key that counts up and is never reused.
pub(super) struct Statement {
    pub(super) sql: &'static str,
    pub(super) parameters: Vec<Value>,
}

macro_rules! sql {
    ($sql:expr $(, $parameter:expr)* $(,)?) => {
        $crate::store::database::Statement { sql: $sql, parameters: vec![$($parameter.into()),*] }
    };
}
pub(super) use sql;

pub(super) trait Database: Send {
    /// Runs statements in order, in one round trip, and returns the rows of each. An error ends
    /// the open transaction, if there is one. Large blobs must be written in a transaction.
    fn run(&mut self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError>;

    fn query(&mut self, statement: Statement) -> Result<Vec<Row>, StoreError> {
        Ok(self.run(&[statement])?.pop().unwrap_or_default())
    }

    /// As [`Tables::file`](super::tables::Tables::file).
    fn file(&mut self) -> Result<Option<&std::path::Path>, StoreError> {
        Ok(None)
    }

    /// Once it has answered: the name of its encoding, if that lacks some of Unicode.
    fn narrow_encoding(&self) -> Option<&str> {
        None
    }
}
