//! The terms of a step that need nothing from the other views: reconstruction, network and mutual information.

use polyome_cohort::Network;
use polyome_torch::Compute;
use tch::Tensor;

use super::{Pass, ViewModel, feature_rows::Spans, view::split_at};
use crate::{
    Among, PendingSum, Result, Subject, Team, ViewPlan,
    loss::{
        information::InformationTerm,
        network::{NetworkTerm, SentRows},
        reconstruction,
    },
};

/// Each shard has them for the rows of the decoder that it updates.
pub struct GraphTerms {
    network: Option<NetworkTerm>,
    information: Option<InformationTerm>,
}

pub struct PendingTerms {
    errors: Tensor,
    to_embedding: PendingSum,
    network: Option<SentRows>,
}

pub struct OwnTerms {
    /// This shard's part of each.
    pub values: Tensor,
    pub to_embedding: Tensor,
}

impl GraphTerms {
    pub fn new(plan: &ViewPlan, network: Option<&Network>, spans: &Spans, compute: Compute) -> Self {
        let network = network.filter(|network| network.edge_count() > 0);
        let laplacian = network.filter(|_| plan.network > 0.0).map(Network::laplacian);
        let sampler = network.filter(|_| plan.mutual_information > 0.0).map(Network::edge_sampler);
        Self {
            network: laplacian.map(|laplacian| NetworkTerm::new(&laplacian, &spans.updated, spans.member, &compute)),
            information: sampler
                .map(|sampler| InformationTerm::new(sampler, spans.own().clone(), plan.seed.named("edges"), compute)),
        }
    }
}

impl ViewModel {
    /// Sets the decoder's gradient to the reconstruction's, except for what the step's second product supplies.
    pub fn start_own_terms(&self, pass: &Pass, team: &mut Team) -> PendingTerms {
        let (_, decoder) = split_at(&self.features.values, self.input.width);
        let (_, mut to_decoder) = split_at(&self.features.gradient, self.input.width);
        let network = self.graph_terms.network.as_ref().map(|term| term.start(&self.features.own(&decoder), team));
        let factor = pass.error_factor(&self.plan);
        let (errors, to_embedding) =
            reconstruction::evaluate(&pass.rows, pass.embedding(), &pass.projected, &decoder, factor, &mut to_decoder);
        PendingTerms { errors, to_embedding: team.start_sum(Among::Slices, Subject::Residual, to_embedding), network }
    }

    pub fn finish_own_terms(&self, pending: PendingTerms, pass: &mut Pass, team: &mut Team) -> Result<()> {
        let [decoder, mut to_decoder] = [&self.features.values, &self.features.gradient]
            .map(|both| split_at(&self.features.own(both), self.input.width).1);
        let mut values = [pending.errors / pass.observed_cells, self.compute.zeros(&[]), self.compute.zeros(&[])];
        let mut to_embedding = team.finish_sum(pending.to_embedding)?;
        if let Some((term, sent)) = self.graph_terms.network.as_ref().zip(pending.network) {
            values[1] = term.finish(sent, self.plan.network, &mut to_decoder, team)?;
        }
        if let Some(term) = &self.graph_terms.information {
            let gradients = [&mut to_embedding, &mut to_decoder];
            values[2] =
                term.add(pass.embedding(), &decoder, pass.step, -self.plan.mutual_information, gradients, team)?;
        }
        pass.own = Some(OwnTerms { values: Tensor::stack(&values, 0), to_embedding });
        Ok(())
    }
}
