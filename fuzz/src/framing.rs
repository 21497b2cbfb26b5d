//! Both framings of JSON-RPC, and the messages in them.

use std::{io, iter};

use futures_util::FutureExt;
use serde_json::Value;
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::frames::Frames;
use sidekeep_protocol::lines::{Line, Lines};
use sidekeep_protocol::rpc::Incoming;
use tokio::io::BufReader;

/// Low, so that short inputs pass it.
const LIMIT: usize = 128;
const READ_SIZES: [usize; 3] = [1, 7, 1 << 16];

/// The lines are those that `split` gives, however the bytes arrive.
pub fn lines(input: &[u8]) -> bool {
    let pieces = input.split_inclusive(|byte| *byte == b'\n');
    let pieces: Vec<_> = pieces.map(|line| line.strip_suffix(b"\n").unwrap_or(line)).collect();
    let line = |piece: &&[u8]| if piece.len() > LIMIT { Line::TooLong } else { Line::Whole(piece.to_vec()) };
    let expected: Vec<_> = pieces.iter().map(line).collect();
    for size in READ_SIZES {
        let mut lines = Lines::new(BufReader::with_capacity(size, input), LIMIT);
        assert_eq!(Vec::from_iter(iter::from_fn(|| at_once(lines.next()))), expected);
    }
    pieces.into_iter().filter(|piece| is_message(piece)).count() > 0
}

/// The frames do not depend on how the bytes arrive, any body comes back as it was, and nothing that came
/// before costs a good frame.
pub fn frames(input: &[u8]) -> bool {
    let read = |input: &[u8], size| -> Vec<Result<Vec<u8>, ErrorCode>> {
        let mut frames = Frames::new(BufReader::with_capacity(size, input), LIMIT);
        iter::from_fn(|| at_once(frames.next())).map(|frame| frame.map_err(|bad| bad.refusal.code)).collect()
    };
    let framed = |body: &[u8]| [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
    let found = read(input, input.len().max(1));
    READ_SIZES.into_iter().for_each(|size| assert_eq!(read(input, size), found, "{size} bytes at a time"));
    assert!(found.iter().flatten().all(|body| body.len() <= LIMIT));

    let bodies: Vec<_> = input.chunks(LIMIT).map(|body| Ok(body.to_vec())).collect();
    assert_eq!(read(&Vec::from_iter(input.chunks(LIMIT).flat_map(framed)), 7), bodies);

    // The blank lines end any header that is open, and fill any body that it promised.
    let followed = [input, &[b'\n'; LIMIT + 2], &framed(b"good")].concat();
    assert_eq!(read(&followed, 7).pop(), Some(Ok(b"good".to_vec())));
    found.iter().flatten().filter(|body| is_message(body)).count() > 0
}

/// A call is what the JSON says. Anything else that needs an answer gets one line that is a JSON-RPC error.
fn is_message(bytes: &[u8]) -> bool {
    let json = serde_json::from_slice::<Value>(bytes).unwrap_or_default();
    match Incoming::parse(bytes) {
        Ok(Incoming::Call { id, method, params }) => {
            assert_eq!(
                (id.as_ref(), &method.into(), &params),
                (json.get("id"), &json["method"], &json["params"])
            );
        }
        Ok(Incoming::Response) => assert!(json.get("result").or(json.get("error")).is_some()),
        Err(malformed) => {
            let line = malformed.response();
            let response: Value = serde_json::from_str(&line).unwrap();
            assert!(!line.contains(['\n', '\r']) && response["error"]["data"]["code"].is_string());
            assert!(response["id"].is_null() || response["id"] == json["id"]);
            return false;
        }
    }
    true
}

fn at_once<T>(reading: impl Future<Output = io::Result<T>>) -> T {
    reading.now_or_never().expect("bytes in memory are ready").unwrap()
}
