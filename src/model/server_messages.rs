//! The only file that knows how kube-apiserver words its messages.

/// The message without what each Kubernetes version puts in its own way: the refused value, and
/// the lists of what it would have taken.
pub(crate) fn without_version_differences(message: &str) -> String {
    let message = message.split(": supported values: ").next().unwrap_or_default();
    if let Some((field, rest)) = message.split_once(": Forbidden: ")
        && let Some((_, changes)) = rest.split_once("; changed: ")
    {
        return format!("{field}: {changes}");
    }
    let Some((field, rest)) =
        [": Invalid value: ", ": Duplicate value: "].iter().find_map(|opening| message.split_once(opening))
    else {
        return message.to_owned();
    };
    format!("{field}: {}", split_value(rest).1.replace(" bytes", " characters"))
}

/// Cuts `VALUE: reason` in two. The value may be missing.
pub(crate) fn split_value(text: &str) -> (&str, &str) {
    let (mut depth, mut quoted, mut escaped) = (0, false, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth -= 1,
            ':' if depth == 0 && text[at..].starts_with(": ") => return (&text[..at], &text[at + 2..]),
            ' ' if depth == 0 && !text[at..].starts_with(" {}") => return ("", text),
            _ => {}
        }
    }
    (text, "")
}
