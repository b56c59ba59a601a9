//! The parts of an image's name.

/// The name, and the digest or tag. With no tag the engine would pull every one.
pub fn split_reference(image: &str) -> (&str, &str) {
    let (tagged, digest) = image.split_once('@').unzip();
    let tagged = tagged.unwrap_or(image);
    let (name, tag) = tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unzip();
    (name.unwrap_or(tagged), digest.or(tag).unwrap_or("latest"))
}
