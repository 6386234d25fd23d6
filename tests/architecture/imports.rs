//! Works out which files of a crate import which.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{Item, ItemMod, UseTree, visit::Visit};

/// A path inside a crate, such as `["cli", "run", "Args"]`. The crate's root is the empty path.
type Segments = Vec<String>;

/// What one file says, outside its tests.
#[derive(Default)]
struct Module {
    children: Vec<String>,
    /// The path behind each name that a `use` brings in.
    aliases: BTreeMap<String, Segments>,
    /// Every path that the file mentions, as it is written.
    paths: Vec<Segments>,
}

impl Module {
    fn add_use(&mut self, mut prefix: Segments, tree: &UseTree) {
        let (last, alias) = match tree {
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(prefix.clone(), tree)),
            UseTree::Glob(_) => return self.paths.push(prefix),
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                return self.add_use(prefix, &path.tree);
            }
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(rename) => (&rename.ident, &rename.rename),
        };
        prefix.push(last.to_string());
        self.aliases.insert(alias.to_string(), prefix.clone());
        self.paths.push(prefix);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let is_for_tests = |module: &ItemMod| module.ident == "tests";
        match item {
            Item::Mod(module) if is_for_tests(module) => {}
            Item::Mod(module) if module.content.is_none() => self.children.push(module.ident.to_string()),
            Item::Use(import) => self.add_use(Vec::new(), &import.tree),
            _ => syn::visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A lone word is a local name, or the `crate` of `pub(crate)`.
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    fn read(&mut self, src: &Path, at: Segments) {
        let file = src.join(if at.is_empty() { "lib".into() } else { at.join("/") }).with_extension("rs");
        let text = fs::read_to_string(&file).unwrap_or_else(|cause| panic!("{}: {cause}", file.display()));
        let mut module = Module::default();
        module.visit_file(&syn::parse_file(&text).unwrap());
        module.children.iter().for_each(|child| self.read(src, [at.clone(), vec![child.clone()]].concat()));
        self.0.insert(at, module);
    }

    /// Returns the module that defines what `path` names in the module `from`, or `None` for another crate's item.
    fn resolve(&self, from: &Segments, path: &[String]) -> Option<Segments> {
        let is_ours =
            |first: &String| ["crate", "super", "self"].contains(&&**first) || self.0[from].children.contains(first);
        path.first().filter(|first| is_ours(first))?;
        let mut at = from.clone();
        for segment in path {
            match (segment.as_str(), &self.0[&at]) {
                ("crate", _) => at.clear(),
                ("super", _) => drop(at.pop()),
                ("self", _) => {}
                (_, module) if module.children.contains(segment) => at.push(segment.clone()),
                (_, module) => return module.aliases.get(segment).map_or(Some(at.clone()), |it| self.resolve(&at, it)),
            }
        }
        Some(at)
    }

    fn imports(&self, from: &Segments) -> impl Iterator<Item = Segments> {
        self.0[from].paths.iter().filter_map(|path| self.resolve(from, path)).filter(move |module| module != from)
    }

    fn reaches_itself(&self, start: &Segments) -> bool {
        let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(self.imports(start)));
        while let Some(module) = pending.pop() {
            if seen.insert(module.clone()) {
                pending.extend(self.imports(&module));
            }
        }
        seen.contains(start)
    }
}

/// Returns the modules of the library in `src` that import themselves by way of others.
pub fn in_circles(src: &Path) -> Vec<String> {
    let mut library = Crate::default();
    library.read(src, Vec::new());
    library.0.keys().filter(|module| library.reaches_itself(module)).map(|module| module.join("::")).collect()
}
