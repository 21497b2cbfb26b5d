//! The bounds on the proxy and on a download. Sizes are in bytes.

use std::time::Duration;

/// Further clients of one listener wait until one of these has gone.
pub const CONNECTIONS: usize = 256;
/// The different hosts that one command may try.
pub const HOSTS: usize = 256;
/// The refusals and failures of which the model is told.
pub const NOTES: usize = 8;
/// The head of an HTTP request or response.
pub const HEAD: u64 = 64 << 10;
pub const HEADERS: usize = 128;
/// What is read of a waiting client to see if it has hung up. It is more than Linux buffers for a connection.
pub const READ_AHEAD: usize = 12 << 20;
/// The time allowed for connecting to each address of a host.
pub const CONNECT: Duration = Duration::from_secs(10);
/// The time allowed for the user's own proxy to answer, and for a TLS handshake.
pub const HANDSHAKE: Duration = Duration::from_secs(60);
/// What is read of a file of settings.
pub const SETTINGS_FILE: u64 = 256 << 10;
/// What is read of a file of certificates.
pub const CERTIFICATES: u64 = 4 << 20;
/// The folders at the top of the workspace whose settings are read.
pub const FOLDERS: usize = 64;
/// The logins that the proxy holds, and those of one host whose indexes it asks about a file.
pub const LOGINS: usize = 256;
pub const INDEXES: usize = 8;
/// What is read of a registry's page about a package.
pub const LISTING: u64 = 64 << 20;
/// Past this many, the files that registries have listed are forgotten, and asked about again.
pub const LISTED_FILES: usize = 50_000;
pub const URL: usize = 8192;
pub const REDIRECTS: usize = 10;
pub const DOWNLOAD: usize = 5 << 20;
pub const DOWNLOAD_TIME: Duration = Duration::from_secs(60);
