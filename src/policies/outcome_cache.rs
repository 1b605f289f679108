//! Asks an engine only about the requests that it has not answered before.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::request::Request;
use crate::cache::Store;
use crate::model::CacheKey;

/// Gives one answer for each of `requests`. `evaluate` gets those that the cache lacks, if any, and answers each.
///
/// `context` must cover the program, the policies and all else that they read. An answer to a sensitive request
/// must hold no text that a policy computed.
pub(super) async fn cached<'r, T: Serialize + DeserializeOwned, E, F>(
    store: &Store,
    context: impl Fn(&Request) -> CacheKey,
    requests: &[&'r Request],
    evaluate: impl FnOnce(Vec<&'r Request>) -> F,
) -> Result<Vec<T>, E>
where
    F: Future<Output = Result<Vec<T>, E>>,
{
    let key = |request: &Request| {
        store.is_open().then(|| CacheKey::of(&("policy", context(request), request.key())))
    };
    let keys: Vec<_> = requests.iter().map(|request| key(request)).collect();
    let mut answers: Vec<Option<T>> = keys.iter().map(|key| store.get((*key)?)).collect();
    let missing: Vec<_> = (0..requests.len()).filter(|&position| answers[position].is_none()).collect();
    if !missing.is_empty() {
        let fresh = evaluate(missing.iter().map(|&position| requests[position]).collect()).await?;
        assert_eq!(fresh.len(), missing.len(), "an engine answers each request");
        for (position, answer) in missing.into_iter().zip(fresh) {
            keys[position].into_iter().for_each(|key| store.put(key, &answer));
            answers[position] = Some(answer);
        }
    }
    Ok(answers.into_iter().flatten().collect())
}
