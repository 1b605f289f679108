//! Finds the names in Rego text that are not in a comment or a string, and are not the key after a dot.

/// Each name with its offset.
pub(super) fn names(code: &str) -> Vec<(usize, &str)> {
    let (bytes, mut at, mut names) = (code.as_bytes(), 0, Vec::new());
    // For each open brace, the quote of the template string that goes on after it.
    let mut braces: Vec<Option<u8>> = Vec::new();
    while let Some(&byte) = bytes.get(at) {
        let (start, mut string) = (at, None);
        at += 1;
        match byte {
            b'#' => at += bytes[at..].iter().take_while(|&&byte| byte != b'\n').count(),
            b'"' | b'`' => string = Some((byte, start > 0 && bytes[start - 1] == b'$')),
            b'{' => braces.push(None),
            b'}' => string = braces.pop().flatten().map(|quote| (quote, true)),
            _ if is_in_name(byte) => {
                at += bytes[at..].iter().take_while(|&&byte| is_in_name(byte)).count();
                if !code[..start].ends_with('.') {
                    names.push((start, &code[start..at]));
                }
            }
            _ => {}
        }
        let Some((quote, is_template)) = string else { continue };
        while let Some(&byte) = bytes.get(at) {
            at += 1;
            match byte {
                b'\\' if quote == b'"' || (is_template && bytes.get(at) == Some(&b'{')) => at += 1,
                b'{' if is_template => {
                    braces.push(Some(quote));
                    break;
                }
                _ if byte == quote => break,
                _ => {}
            }
        }
    }
    names
}

/// Reads `.key` or `["key"]` from the start of `code`. Also gives what follows.
pub(super) fn key(code: &str) -> Option<(&str, &str)> {
    match code.strip_prefix('.') {
        Some(rest) => Some(rest.split_at(rest.bytes().take_while(|&byte| is_in_name(byte)).count())),
        None => code.strip_prefix("[\"")?.split_once("\"]"),
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
