//! The error of every encoder and decoder.

/// Why bytes are not a valid message, or why a value cannot become one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WireError {
    /// The bytes end too early.
    #[error("the message is truncated")]
    Truncated,
    /// Bytes are left over.
    #[error("the message has {0} bytes too many")]
    Trailing(usize),
    /// The named part has a value that it cannot have.
    #[error("invalid {0}")]
    Invalid(&'static str),
    /// Something is over its limit.
    #[error("{what} of {size} bytes is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What it is, with its article.
        what: &'static str,
        /// Its size in bytes.
        size: u64,
        /// The limit in bytes.
        limit: u64,
    },
    /// A value of the named type does not go through serde.
    #[error("a value of type {0} cannot be encoded or decoded: {1}")]
    Value(&'static str, String),
}

impl WireError {
    /// The size, unless it is over the limit.
    #[doc(hidden)]
    pub fn check_size(what: &'static str, size: u64, limit: usize) -> Result<usize, Self> {
        let limit = limit as u64;
        if size <= limit { Ok(size as usize) } else { Err(Self::TooLarge { what, size, limit }) }
    }
}
