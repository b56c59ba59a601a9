//! Bytes and numbers in a row, for another run of our own binary to read.
//!
//! A number takes eight bytes, lowest first. A text or a list goes after its length.

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    /// Bytes whose length the reader knows.
    pub fn fixed(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn number(&mut self, number: impl Into<i64>) -> &mut Self {
        self.fixed(&number.into().to_le_bytes())
    }

    pub fn text(&mut self, text: &[u8]) -> &mut Self {
        self.number(text.len() as i64).fixed(text)
    }

    pub fn list(&mut self, texts: &[Vec<u8>]) -> &mut Self {
        self.each(texts, |writer, text| writer.text(text))
    }

    pub fn each<T>(
        &mut self,
        items: &[T],
        write: impl for<'w> FnMut(&'w mut Self, &T) -> &'w mut Self,
    ) -> &mut Self {
        items.iter().fold(self.number(items.len() as i64), write)
    }
}

/// Each method reads what the writer's of that name wrote, or gives `None` at an early end.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn number(&mut self) -> Option<i64> {
        self.fixed().map(i64::from_le_bytes)
    }

    pub fn text(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.number()?).ok()?;
        self.0.split_off(..length)
    }

    pub fn list(&mut self) -> Option<Vec<Vec<u8>>> {
        self.each(|reader| reader.text().map(Vec::from))
    }

    pub fn each<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }
}
