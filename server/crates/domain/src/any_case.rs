//! Compares names as a disk that ignores case does.

use unicode_normalization::UnicodeNormalization;

/// Gives the same text for all the spellings that such a disk takes for one name. Those differ in case, which also
/// makes `ſ` an `s`, or in whether an accented letter is one character or two.
pub fn fold_case(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let in_upper_case = name.nfd().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    in_upper_case.flat_map(char::to_lowercase).nfc().collect()
}
