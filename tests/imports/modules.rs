//! Reads the modules of a crate and the paths that each one names, leaving out `#[cfg(test)]` code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, ItemMod, UseTree};

/// The names from the crate's root down to a module. The root itself has none.
pub type ModulePath = Vec<String>;

/// Gives the text of a file, or `None` if there is no such file.
pub type ReadFile<'a> = &'a dyn Fn(&Path) -> Option<String>;

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeSet<ModulePath>,
    pub imports: BTreeSet<Import>,
}

/// A path in a `use` line, in code, or in the arguments of a macro or an attribute.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub file: PathBuf,
    pub from: ModulePath,
    /// Starts with `crate` where the source has `crate`, `super` or `self`.
    pub path: Vec<String>,
}

impl Import {
    pub fn describe(&self) -> String {
        format!("{} imports {}", self.file.display(), self.path.join("::"))
    }
}

impl Crate {
    pub fn read(root_file: &str, read_file: ReadFile) -> Self {
        let (mut found, file) = (Self::default(), PathBuf::from(root_file));
        let text = read_file(&file).unwrap_or_else(|| panic!("cannot read {root_file}"));
        let folder = file.parent().unwrap().to_owned();
        ModuleReader { found: &mut found, read_file, module: Vec::new(), file, folder }.read(&text);
        found
    }

    /// The deepest module on the path of `import`. `None` if the path leads out of the crate.
    pub fn target<'a>(&self, import: &'a Import) -> Option<&'a [String]> {
        let (_, path) = import.path.split_first().filter(|(first, _)| *first == "crate")?;
        (0..=path.len()).rev().map(|length| &path[..length]).find(|module| self.modules.contains(*module))
    }
}

struct ModuleReader<'a> {
    found: &'a mut Crate,
    read_file: ReadFile<'a>,
    module: ModulePath,
    file: PathBuf,
    /// Where the files of the module's children are.
    folder: PathBuf,
}

impl ModuleReader<'_> {
    fn read(&mut self, text: &str) {
        let file = syn::parse_file(text).unwrap_or_else(|error| panic!("{}: {error}", self.file.display()));
        self.read_items(&file.items);
    }

    fn read_items(&mut self, items: &[Item]) {
        self.found.modules.insert(self.module.clone());
        items.iter().for_each(|item| self.visit_item(item));
    }

    fn record(&mut self, written: &[String]) {
        let is_relative = matches!(written[0].as_str(), "self" | "super");
        let mut path = Vec::new();
        if is_relative {
            path.push("crate".to_owned());
            path.extend(self.module.iter().cloned());
        }
        for name in written {
            match name.as_str() {
                "self" => {}
                "super" => drop(path.pop()),
                _ => path.push(name.clone()),
            }
        }
        self.found.imports.insert(Import { file: self.file.clone(), from: self.module.clone(), path });
    }

    fn record_use(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: String| [prefix, &[name]].concat();
        match tree {
            UseTree::Path(path) => self.record_use(&with(path.ident.to_string()), &path.tree),
            UseTree::Name(name) => self.record(&with(name.ident.to_string())),
            UseTree::Rename(rename) => self.record(&with(rename.ident.to_string())),
            UseTree::Glob(_) => self.record(&with("*".to_owned())),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.record_use(prefix, tree)),
        }
    }

    /// The arguments of a macro have no fixed syntax, so any `name::name` among them counts as a path.
    fn record_tokens(&mut self, mut cursor: Cursor) {
        while let Some((_, next)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.record_tokens(inside);
            }
            let mut path = Vec::new();
            let mut segment = cursor.ident();
            cursor = next;
            while let Some((name, rest)) = segment {
                path.push(name.to_string());
                cursor = rest;
                segment = after_colon(rest).and_then(after_colon).and_then(Cursor::ident);
            }
            if path.len() > 1 {
                self.record(&path);
            }
        }
    }
}

fn after_colon(cursor: Cursor) -> Option<Cursor> {
    cursor.punct().filter(|(punct, _)| punct.as_char() == ':').map(|(_, rest)| rest)
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("cfg")
            && attribute.parse_args::<syn::Ident>().is_ok_and(|name| name == "test")
    })
}

impl Visit<'_> for ModuleReader<'_> {
    fn visit_item(&mut self, item: &Item) {
        let attributes: &[Attribute] = match item {
            Item::Const(item) => &item.attrs,
            Item::Fn(item) => &item.attrs,
            Item::Impl(item) => &item.attrs,
            Item::Mod(item) => &item.attrs,
            Item::Struct(item) => &item.attrs,
            Item::Use(item) => &item.attrs,
            _ => &[],
        };
        if !is_test_only(attributes) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(function) if is_test_only(&function.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        let name = item.ident.to_string();
        let mut child = ModuleReader {
            found: self.found,
            read_file: self.read_file,
            folder: self.folder.join(&name),
            module: [self.module.clone(), vec![name]].concat(),
            file: self.file.clone(),
        };
        if let Some((_, items)) = &item.content {
            return child.read_items(items);
        }
        let (text, file) = [child.folder.with_extension("rs"), child.folder.join("mod.rs")]
            .into_iter()
            .find_map(|file| Some(((child.read_file)(&file)?, file)))
            .unwrap_or_else(|| panic!("no file holds the module {}", child.folder.display()));
        child.file = file;
        child.read(&text);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.record_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.record(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.record_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.visit_path(&list.path);
        self.record_tokens(TokenBuffer::new2(list.tokens.clone()).begin());
    }

    /// `pub(in crate::a)` names a module without importing from it.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
