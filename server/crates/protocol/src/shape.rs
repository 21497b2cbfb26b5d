//! Bounds a message's shape before it is parsed: parsed, even a tiny object takes hundreds of bytes.

use crate::rpc::Malformed;
use crate::{ErrorCode, limits};

/// It judges only size and depth, and leaves bad syntax to the parser.
pub fn check(json: &[u8]) -> Result<(), Box<Malformed>> {
    let (values, is_too_deep) = measure(json);
    if values > limits::VALUES {
        let message = format!("the message holds more than the limit of {} values", limits::VALUES);
        return Err(Malformed::new(ErrorCode::FrameTooLarge, message));
    }
    if is_too_deep {
        let message = format!("the message is nested deeper than the limit of {} levels", limits::NESTING);
        return Err(Malformed::new(ErrorCode::ParseError, message));
    }
    Ok(())
}

/// The most values that a parser would make of this text.
pub fn values(json: &[u8]) -> usize {
    measure(json).0
}

/// Counts values up to the place where the nesting is too deep, since a parser stops there, and says whether it is.
fn measure(json: &[u8]) -> (usize, bool) {
    let (mut values, mut depth, mut in_string, mut escaped) = (1, 0_usize, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_string = !in_string,
            _ if in_string => escaped = *byte == b'\\',
            b',' => values += 1,
            b'[' | b'{' => (values, depth) = (values + 1, depth + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits::NESTING {
            return (values, true);
        }
    }
    (values, false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_count_only_outside_strings_whatever_is_escaped() {
        let deep = "[".repeat(limits::NESTING + 1);
        assert!(check(format!(r#""\"{deep}""#).as_bytes()).is_ok());
        assert!(check(format!(r#""\\"{deep}"#).as_bytes()).is_err());
        assert!(check("[]".repeat(limits::NESTING + 1).as_bytes()).is_ok());
    }
}
