//! Text whose lines can be reached by index.

#[derive(Clone, Debug, Default)]
pub struct Listing {
    text: String,
    /// Where each line ends, without its newline.
    ends: Vec<usize>,
}

impl Listing {
    pub fn new(text: String) -> Self {
        let mut ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        if !text.is_empty() && !text.ends_with('\n') {
            ends.push(text.len());
        }
        Self { text, ends }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn line_count(&self) -> usize {
        self.ends.len()
    }

    pub fn line(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous] + 1);
        &self.text[start..self.ends[index]]
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        (index < self.line_count()).then(|| self.line(index))
    }

    /// The definition that a line is in, and the line's index in that function's own text.
    #[cfg(feature = "gui")]
    pub fn function_at(&self, index: usize) -> Option<(std::borrow::Cow<'_, str>, usize)> {
        let mut earlier = (0..=index).rev().take_while(|&at| at == index || self.line(at) != "}");
        let header = earlier.find(|&at| self.line(at).starts_with("define "))?;
        let comments = (0..header).rev().take_while(|&at| self.line(at).starts_with(';')).count();
        let symbol = super::token::first_symbol(self.line(header))?;
        Some((super::escapes::plain_name(symbol), index - header + comments))
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        (0..self.line_count()).map(|index| self.line(index))
    }
}
