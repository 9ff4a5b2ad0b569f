//! Derives the capabilities, extensions and version from what is written.
//!
//! SPIR-V input brings its own, and then nothing is derived.

use rspirv::dr::Operand as Enumerant;
use rspirv::spirv::{
    self, AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel,
    ImageFormat, ImageOperands, MemoryModel, StorageClass,
};

use super::section::Section;
use crate::ir::{
    Header, ImageAction, ImageForm, ImageType, Module, Op, Origin, Scalar, Type, TypeDef, Types,
    Value,
};
use crate::profile::Api;

const VERSION_1_0: u32 = 0x1_0000;
const VERSION_1_3: u32 = 0x1_0300;
pub(super) const VERSION_1_4: u32 = 0x1_0400;
const VERSION_1_6: u32 = 0x1_0600;

/// The extensions that are part of SPIR-V 1.6.
const PROMOTED: [&str; 12] = [
    "SPV_KHR_shader_draw_parameters",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_device_group",
    "SPV_KHR_multiview",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_float_controls",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_vulkan_memory_model",
    "SPV_KHR_integer_dot_product",
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_demote_to_helper_invocation",
];

/// Capabilities that the grammar offers as alternatives, and that are never the one to choose.
const SHUNNED: [Capability; 4] = [
    Capability::Kernel,
    Capability::SubgroupBallotKHR,
    Capability::RayTracingNV,
    Capability::MeshShadingNV,
];

/// False for most operations, which then need not go to [`Capabilities::for_instruction`].
pub(super) const fn may_need_capability(op: Op) -> bool {
    let is_access = op as u16 >= Op::AtomicLoad as u16 && op as u16 <= Op::ImageWrite as u16;
    op.info().capability.is_some() || is_access && !matches!(op, Op::SampledImage)
}

#[derive(Default)]
pub(super) struct Capabilities {
    header: Option<Header>,
    api: Api,
    /// Whether a stage before the geometry shader may write a layer or viewport.
    routes_early: bool,
    uses_storage_buffers: bool,
    required: Vec<Capability>,
}

impl Capabilities {
    pub fn reset(&mut self, module: &Module, api: Api) {
        use ExecutionModel::{Fragment, GLCompute, TessellationEvaluation, Vertex};
        let models = module.entry_points.iter().map(|entry| entry.model);
        let Self { header, api: own_api, routes_early, uses_storage_buffers, required } = self;
        header.clone_from(&module.header);
        (*own_api, *uses_storage_buffers) = (api, false);
        *routes_early =
            models.clone().any(|model| matches!(model, Vertex | TessellationEvaluation));
        required.clear();
        if header.is_none() {
            required.push(Capability::Shader);
        }
        for &own in &module.capabilities {
            if own != Capability::Shader || header.is_some() {
                required.push(own);
            }
        }
        for model in models.filter(|model| !matches!(model, Vertex | Fragment | GLCompute)) {
            self.enable(Enumerant::ExecutionModel(model));
        }
    }

    #[inline(never)]
    fn require(&mut self, capability: Capability) {
        if self.header.is_none() && !self.required.contains(&capability) {
            self.required.push(capability);
        }
    }

    /// Requires one of the capabilities that the grammar lists for an enumerant.
    #[inline(never)]
    fn enable(&mut self, enumerant: Enumerant) {
        if self.header.is_some() {
            return;
        }
        let choices = enumerant.required_capabilities();
        if !choices.iter().any(|choice| self.required.contains(choice)) {
            self.required.extend(choices.into_iter().find(|choice| !SHUNNED.contains(choice)));
        }
    }

    #[inline(never)]
    pub fn for_instruction(&mut self, module: &Module, value: Value, op: Op) {
        if let Some(capability) = op.info().capability {
            self.require(capability);
        }
        if op.is_atomic() {
            self.for_atomic(module, value);
        } else if let Some(form) = ImageForm::of(op) {
            self.for_image_access(module, value, form);
        } else if (Op::SDot..=Op::SUDotAccSat).contains(&op) {
            let packed = module[module.arg(value, 0)].ty.is_scalar();
            self.require(if packed {
                Capability::DotProductInput4x8BitPacked
            } else {
                Capability::DotProductInputAll
            });
        }
    }

    fn for_atomic(&mut self, module: &Module, value: Value) {
        let ty = module.pointer_type(module.arg(value, 0)).map_or(Type::U32, |(_, ty)| ty);
        match (module[value].op, ty.bits()) {
            (Op::AtomicFAddEXT, 64) => self.require(Capability::AtomicFloat64AddEXT),
            (Op::AtomicFAddEXT, _) => self.require(Capability::AtomicFloat32AddEXT),
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 64) => {
                self.require(Capability::AtomicFloat64MinMaxEXT)
            }
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => {
                self.require(Capability::AtomicFloat32MinMaxEXT)
            }
            (_, 64) => self.require(Capability::Int64Atomics),
            _ => {}
        }
    }

    fn for_image_access(&mut self, module: &Module, value: Value, form: ImageForm) {
        let mask = module.operands(value).get(form.mask_index()).and_then(|mask| mask.literal());
        let mask = ImageOperands::from_bits_retain(mask.unwrap_or(0));
        if mask.intersects(ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS) {
            self.require(Capability::ImageGatherExtended);
        }
        if mask.contains(ImageOperands::MIN_LOD) {
            self.require(Capability::MinLod);
        }
        let image = module.types.as_image(module[module.arg(value, 0)].ty);
        if image.is_some_and(|image| {
            image.format == ImageFormat::Unknown && image.dim != Dim::DimSubpassData
        }) {
            match form.action {
                ImageAction::Read => self.require(Capability::StorageImageReadWithoutFormat),
                ImageAction::Write => self.require(Capability::StorageImageWriteWithoutFormat),
                _ => {}
            }
        }
    }

    #[inline(always)]
    pub fn for_type(&mut self, types: &Types, def: &TypeDef) {
        match *def {
            TypeDef::Scalar(Scalar::U8 | Scalar::I8) => self.require(Capability::Int8),
            TypeDef::Scalar(Scalar::U16 | Scalar::I16) => self.require(Capability::Int16),
            TypeDef::Scalar(Scalar::U64 | Scalar::I64) => self.require(Capability::Int64),
            TypeDef::Scalar(Scalar::F16) => self.require(Capability::Float16),
            TypeDef::Scalar(Scalar::F64) => self.require(Capability::Float64),
            TypeDef::Image(image) => self.for_image_type(image),
            TypeDef::Pointer(class, pointee) if self.header.is_none() => {
                self.for_pointer(types, class, pointee)
            }
            TypeDef::Opaque(spirv::Op::TypeRayQueryKHR, _) => self.require(Capability::RayQueryKHR),
            TypeDef::AccelerationStructure
                if !self.required.contains(&Capability::RayTracingKHR) =>
            {
                self.require(Capability::RayQueryKHR);
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn for_image_type(&mut self, image: ImageType) {
        let [sampled, storage] = match image.dim {
            Dim::Dim1D => [Capability::Sampled1D, Capability::Image1D],
            Dim::DimBuffer => [Capability::SampledBuffer, Capability::ImageBuffer],
            Dim::DimRect => [Capability::SampledRect, Capability::ImageRect],
            Dim::DimCube if image.arrayed => {
                [Capability::SampledCubeArray, Capability::ImageCubeArray]
            }
            Dim::DimSubpassData => [Capability::InputAttachment; 2],
            _ => [Capability::Shader; 2],
        };
        self.require(if image.is_storage() { storage } else { sampled });
        if image.is_storage() && image.multisampled && image.dim != Dim::DimSubpassData {
            self.require(Capability::StorageImageMultisample);
            if image.arrayed {
                self.require(Capability::ImageMSArray);
            }
        }
        if image.texel.bits() == 64 {
            self.require(Capability::Int64ImageEXT);
        }
        if image.format != ImageFormat::Unknown {
            self.enable(Enumerant::ImageFormat(image.format));
        }
    }

    /// Narrow numbers in memory are reached through a pointer to them, or to an array of them.
    #[inline(always)]
    fn for_pointer(&mut self, types: &Types, class: StorageClass, mut pointee: Type) {
        use StorageClass::{
            Input, Output, PhysicalStorageBuffer, PushConstant, StorageBuffer, Uniform,
        };
        while pointee.scalar().is_none()
            && let Some(part) = types.part(pointee, 0)
        {
            pointee = part;
        }
        self.uses_storage_buffers |= class == StorageBuffer;
        if class == PhysicalStorageBuffer {
            self.require(Capability::PhysicalStorageBufferAddresses);
        }
        self.require(match (class, pointee.bits()) {
            (_, 32) => return,
            (StorageBuffer | PhysicalStorageBuffer, 8) => Capability::StorageBuffer8BitAccess,
            (StorageBuffer | PhysicalStorageBuffer, 16) => Capability::StorageBuffer16BitAccess,
            (Uniform, 8) => Capability::UniformAndStorageBuffer8BitAccess,
            (Uniform, 16) => Capability::UniformAndStorageBuffer16BitAccess,
            (PushConstant, 8) => Capability::StoragePushConstant8,
            (PushConstant, 16) => Capability::StoragePushConstant16,
            (Input | Output, 16) => Capability::StorageInputOutput16,
            _ => return,
        });
    }

    pub fn for_mode(&mut self, mode: ExecutionMode) {
        if !matches!(mode, ExecutionMode::OriginUpperLeft | ExecutionMode::LocalSize) {
            self.enable(Enumerant::ExecutionMode(mode));
        }
    }

    #[inline]
    pub fn for_decoration(&mut self, decoration: Decoration, operands: &[u32]) {
        use Decoration as D;
        match (decoration, operands) {
            (D::BuiltIn, &[word]) => {
                BuiltIn::from_u32(word).into_iter().for_each(|built_in| self.for_built_in(built_in))
            }
            // The common ones need no more than `Shader`, and asking the grammar allocates.
            (
                D::Location | D::Component | D::DescriptorSet | D::Binding | D::Block | D::Offset,
                _,
            ) => {}
            (
                D::Flat | D::NoContraction | D::RelaxedPrecision | D::NonWritable | D::NonReadable,
                _,
            ) => {}
            _ => self.enable(Enumerant::Decoration(decoration)),
        }
    }

    #[inline(never)]
    fn for_built_in(&mut self, built_in: BuiltIn) {
        match (built_in, self.api) {
            (BuiltIn::Position | BuiltIn::FragCoord | BuiltIn::VertexIndex, _) => {}
            (
                BuiltIn::GlobalInvocationId
                | BuiltIn::LocalInvocationId
                | BuiltIn::WorkgroupId
                | BuiltIn::LocalInvocationIndex,
                _,
            ) => {}
            (BuiltIn::Layer, Api::Vulkan) if self.routes_early => {
                self.require(Capability::ShaderLayer)
            }
            (BuiltIn::ViewportIndex, Api::Vulkan) if self.routes_early => {
                self.require(Capability::ShaderViewportIndex);
            }
            (BuiltIn::Layer | BuiltIn::ViewportIndex, Api::OpenGl) if self.routes_early => {
                self.require(Capability::ShaderViewportIndexLayerEXT);
            }
            _ => self.enable(Enumerant::BuiltIn(built_in)),
        }
    }

    /// 1.6 for Vulkan 1.3. OpenGL takes 1.0, so it gets the oldest version that has what is used.
    pub fn version(&self) -> u32 {
        let since = |&capability: &Capability| match capability {
            Capability::RayTracingKHR | Capability::RayQueryKHR | Capability::MeshShadingEXT => {
                VERSION_1_4
            }
            _ if (Capability::GroupNonUniform..=Capability::GroupNonUniformQuad)
                .contains(&capability) =>
            {
                VERSION_1_3
            }
            _ => VERSION_1_0,
        };
        match (&self.header, self.api) {
            (Some(header), _) => header.version,
            (None, Api::Vulkan) => VERSION_1_6,
            (None, Api::OpenGl) => self.required.iter().map(since).max().unwrap_or(VERSION_1_0),
        }
    }

    pub fn memory_model(&self) -> [u32; 2] {
        let physical = self.required.contains(&Capability::PhysicalStorageBufferAddresses);
        match &self.header {
            Some(header) => [header.addressing as u32, header.memory as u32],
            None if physical => {
                [AddressingModel::PhysicalStorageBuffer64 as u32, MemoryModel::GLSL450 as u32]
            }
            None => [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32],
        }
    }

    /// Writes the capabilities and the extensions.
    pub fn write(&self, out: &mut Section) {
        for &capability in &self.required {
            out.write(spirv::Op::Capability, [capability as u32], None, Origin::NONE);
        }
        // Numbers are reserved for extensions from 4096 on, and asking the grammar allocates.
        let is_core = |&capability: &Capability| (capability as u32) < 4096;
        let mut write = |extension: &str| out.begin(spirv::Op::Extension).string(extension).end();
        match &self.header {
            Some(header) => header.extensions.iter().for_each(|extension| write(extension)),
            None if self.api == Api::Vulkan && self.required.iter().all(is_core) => {}
            None => self.extensions().into_iter().for_each(write),
        }
    }

    #[inline(never)]
    fn extensions(&self) -> Vec<&'static str> {
        let version = self.version();
        let of = |&capability: &Capability| {
            let choices = Enumerant::Capability(capability).required_extensions();
            ["SPV_KHR", "SPV_EXT", ""]
                .iter()
                .find_map(|vendor| choices.iter().copied().find(|name| name.starts_with(vendor)))
        };
        let needed = |name: &&str| version < VERSION_1_6 || !PROMOTED.contains(name);
        let mut extensions: Vec<_> = self.required.iter().filter_map(of).filter(needed).collect();
        if self.uses_storage_buffers && version < VERSION_1_3 {
            extensions.push("SPV_KHR_storage_buffer_storage_class");
        }
        extensions.sort_unstable();
        extensions.dedup();
        extensions
    }
}
